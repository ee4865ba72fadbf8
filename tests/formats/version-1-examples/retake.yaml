# Makes this folder the project of every example, so that a sandbox shows its node_modules.
defaults: {}
