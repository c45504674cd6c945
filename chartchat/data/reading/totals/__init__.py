"""Detection of total and subtotal rows."""
