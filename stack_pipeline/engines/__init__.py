"""The engines that judge chat, behind one protocol."""
