defaults: {capacity: 100G}
peers:
  transit:
    addresses: 198.51.100.2
    announce: [0.0.0.0/0, {prefix: 198.18.0.1/32, communities: "65000:666"}]
links:
  - {from: ams, from_interface: eth1, srlgs: rhine}
