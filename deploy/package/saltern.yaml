# Name your sources here. `saltern import /etc/salt/master` shows them as your master has them.
file_roots: {base: [/srv/salt]}
pillar_roots: {base: [/srv/pillar]}

saltern:
  listen: 127.0.0.1:4580
  data_dir: /var/lib/saltern
