"""What outlives a run: format 2, the upgrades from earlier formats, and files of models and summaries."""
