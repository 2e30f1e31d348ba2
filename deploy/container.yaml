# Mount a tree at /srv, or your own configuration over this file.
file_roots: {base: [/srv/salt]}
pillar_roots: {base: [/srv/pillar]}
saltern:
  listen: 0.0.0.0:4580
  data_dir: /var/lib/saltern
