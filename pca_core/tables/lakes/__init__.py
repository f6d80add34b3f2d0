"""Table formats that keep replaced and deleted files on disk. Their own libraries say which files count."""
