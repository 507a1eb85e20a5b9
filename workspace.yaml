load_from:
  - python_module:
      module_name: stack_pipeline.definitions
