"""What is solved, and what comes of it: scatters, projections, rotations and limits."""
