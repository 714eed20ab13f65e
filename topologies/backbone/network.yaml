format_version: 1
defaults: {capacity: 100G}

routers:
  lon: {location: [-0.1, 51.5]}
  ams: {location: [4.9, 52.4]}
  par: {location: [2.4, 48.9]}
  fra: {location: [8.7, 50.1]}
  mad: {location: [-3.7, 40.4]}
  mil: {location: [9.2, 45.5]}
  vie: {location: [16.4, 48.2]}
  waw: {location: [21.0, 52.2]}

links:
  - {from: lon, to: ams, metric: 40, capacity: 200G, srlgs: channel}
  - {from: lon, to: par, metric: 40, capacity: 200G, srlgs: channel}
  - {from: ams, to: fra, metric: 40, capacity: 200G, members: 2}
  - {from: par, to: fra, metric: 50, capacity: 200G, members: 2}
  - {from: ams, to: par, metric: 45}
  - {from: par, to: mad, metric: 100}
  - {from: mad, to: mil, metric: 120, capacity: 40G}
  - {from: fra, to: mil, metric: 50}
  - {from: fra, to: vie, metric: 60}
  - {from: mil, to: vie, metric: 60}
  - {from: fra, to: waw, metric: 90}
  - {from: vie, to: waw, metric: 55}
