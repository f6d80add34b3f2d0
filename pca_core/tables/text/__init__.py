"""What the text formats share: lines, heads and cells."""
