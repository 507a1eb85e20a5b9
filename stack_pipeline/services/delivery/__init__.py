"""Gets the digest to where people read: the recipients, the posts and the daily files."""
