"""Tasks: named inputs and actions, the Gymnasium adapter, and tasks that compile into the kernel."""
