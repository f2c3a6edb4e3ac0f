"""What people read: tables, plots, a gallery, and each language's best model."""
