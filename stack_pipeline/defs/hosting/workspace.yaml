load_from:
  - python_module:
      module_name: stack_pipeline.defs.hosting.location
      # Dagster keeps by this name which schedules and sensors the user has stopped.
      location_name: stack_pipeline.definitions
