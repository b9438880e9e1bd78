"""The fault run: one seeded day of CI, told once in calm and once in a storm."""
