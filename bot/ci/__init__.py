"""CI providers behind one protocol."""
