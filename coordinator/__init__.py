"""The login-node side: plans a run, submits it, collects the results and reports."""
