# The same as sentinel.conf, in YAML. Start it with: redoubt-sentinel configs/sentinel.yaml

port: 26379
bind: [127.0.0.1]
dir: data/sentinel-26379
peers:
  - 127.0.0.1:26379
  - 127.0.0.1:26380
  - 127.0.0.1:26381
