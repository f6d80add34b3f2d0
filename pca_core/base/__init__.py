"""What every other folder needs: errors, arrays, names, options, bytes, threads and storage."""
