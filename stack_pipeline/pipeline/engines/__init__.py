"""The engines that group chat and write about it."""
