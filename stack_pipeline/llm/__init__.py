"""All that concerns a language model: the gateway, the providers and the tasks."""
