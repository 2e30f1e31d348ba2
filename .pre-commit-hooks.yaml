- id: saltern-check
  name: saltern check
  description: Compile and check the Salt tree.
  entry: saltern check
  language: golang
  pass_filenames: false
  always_run: true
