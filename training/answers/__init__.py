"""Fits the linear models by which `ask` chooses an answer, and says whether it is one."""
