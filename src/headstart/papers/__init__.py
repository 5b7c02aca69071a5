"""Each paper's protocol, and its published figures beside ours."""
