"""The readers of exports. Each app has one module or folder, which turns files into posts."""
