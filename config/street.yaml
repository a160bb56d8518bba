# The default model's taxonomy. docs/training.md explains every key.
categories:
  vehicle:
    labels: [car, van, truck, bus, tram, train, on rails, caravan, trailer, pickup, suv, other vehicle]
    attributes:
      form:
        values: [sedan, hatchback, suv, van, pickup, truck, bus, tram]
        refresh_s: 2
        max_age_s: 10
        label_allows:
          car: [sedan, hatchback, suv, van, pickup, truck]
          truck: [suv, van, pickup, truck]
          bus: [bus]
          tram: [tram]
          train: [tram]
          on rails: [tram]
        prompts:
          sedan: [a photo of a sedan car.]
          hatchback: [a photo of a hatchback car., a photo of a station wagon.]
          suv: [a photo of a crossover suv., a photo of a suv car.]
          van: [a photo of a van., a photo of a cargo van.]
          pickup: [a photo of a pickup truck with an open bed.]
          truck: [a photo of a lorry truck., a photo of a box truck.]
          bus: [a photo of a bus.]
          tram: [a photo of a tram.]
      colour:
        values: [black, white, grey, red, blue, green, yellow, brown]
        needs_colour: yes
        refresh_s: 2
        max_age_s: 10
        prompts:
          # Only the common colours have a prompt for poor pictures, which would otherwise go to blue and brown.
          black: [a photo of a black car., a low resolution photo of a black car.]
          white: [a photo of a white car., a low resolution photo of a white car.]
          grey: [a photo of a grey car., a photo of a silver car., a low resolution photo of a grey car.,
                 a low resolution photo of a silver car.]
          red: [a photo of a red car., a photo of a dark red car., a low resolution photo of a red car.]
          blue: [a photo of a blue car., a photo of a dark blue car.]
          green: [a photo of a green car.]
          yellow: [a photo of a yellow car.]
          brown: [a photo of a brown car.]
      facing: &facing
        values: [front, back, left, right]  # the side that the camera sees
        mirror: {left: right}
        refresh_s: 0.5
        max_age_s: 2
      occlusion: &occlusion
        values: [none, partial, heavy]
        refresh_s: 0.5
        max_age_s: 2
  two_wheeler:
    labels: [bicycle, motorcycle, motorbike, bike, motor, cyclist]
    attributes:
      facing: *facing
      occlusion: *occlusion
  pedestrian:
    labels: [person, rider, person sitting, other person]
    attributes:
      facing: *facing
      occlusion: *occlusion
      carrying:
        values: [yes, no]
        refresh_s: 2
        max_age_s: 6
  traffic_light:
    attributes:
      state:
        values: [red, yellow, green, off]  # red and yellow together is red
        refresh_s: 0
        precision: 0.99
        min_confidence: {green: 0.99, yellow: 0.9, off: 0.9}
        needs_colour: yes
        lamps: {red: red, yellow: yellow, green: green, off: dark}
        hold_s: {off: 0.5}  # an LED flickers
        withheld: [off]  # the models cannot tell a dark housing from a box with no light in it
  traffic_sign:
    labels: [stop sign]
    mirrorable: no
    attributes:
      type:
        values: [speed_limit, stop, yield, no_entry, no_vehicles, no_overtaking, priority_road, warning, mandatory,
                 end_of_restriction, other]
        refresh_s: 0.5
        max_age_s: 4
        precision: 0.99
        min_confidence: {speed_limit: 0.99}
      speed_limit:
        values: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120, 130]
        only_if: {type: speed_limit}
        refresh_s: 0.5
        max_age_s: 4
        precision: 0.99
