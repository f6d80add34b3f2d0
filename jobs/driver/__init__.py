"""The launcher's side of a job: plan, launch, collect."""
