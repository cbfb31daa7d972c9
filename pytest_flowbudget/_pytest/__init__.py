"""The parts of the plugin that load only when it is used."""
