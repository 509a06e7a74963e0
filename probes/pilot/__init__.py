"""What only a pilot's command line can ask for. These are in no plan, so the catalog leaves them out."""
