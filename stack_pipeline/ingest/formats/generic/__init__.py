"""Records of any app, under the usual field names."""
