"""What people read: tables, plots, a gallery, and what a paper needs."""
