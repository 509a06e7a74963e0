"""What can be observed from inside a job, and the records that say it. Standard library, Python 3.6."""
