categories:
  vehicle:
    labels: [car, van, truck, bus, tram, train, on rails, caravan, trailer, pickup,
      suv, other vehicle]
    attributes:
      readable: &id001 {gate: 'yes'}
      form:
        values: [sedan, hatchback, suv, van, pickup, truck, bus, tram]
        refresh_s: '2'
        max_age_s: '10'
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
        needs_colour: 'yes'
        precision: '0.92'
        refresh_s: '2'
        max_age_s: '10'
        prompts:
          black: [a photo of a black car., a low resolution photo of a black car.]
          white: [a photo of a white car., a low resolution photo of a white car.]
          grey: [a photo of a grey car., a photo of a silver car., a low resolution
              photo of a grey car., a low resolution photo of a silver car.]
          red: [a photo of a red car., a photo of a dark red car., a low resolution
              photo of a red car.]
          blue: [a photo of a blue car., a photo of a dark blue car.]
          green: [a photo of a green car.]
          yellow: [a photo of a yellow car.]
          brown: [a photo of a brown car.]
      facing: &id002
        values: [front, back, left, right]
        mirror: {left: right}
        refresh_s: '0.5'
        max_age_s: '2'
      heading:
        number:
          range: ['-180', '180']
          step: '15'
          tolerance: '22.5'
          wraps: 'yes'
          mirror_negates: 'yes'
          implied_by: &id003
            facing:
              back: ['-45', '45']
              left: ['45', '135']
              front: ['135', '225']
              right: ['-135', '-45']
      occlusion: &id004
        values: [none, partial, heavy]
        precision: '0.85'
        refresh_s: '0.5'
        max_age_s: '2'
    from_track:
      motion:
        kind: motion
        moving_m_s: '2'
        height_m: '1.55'
        min_confidence: {moving: '0.75', still: '0.935'}
        heights_m: {suv: '1.68', pickup: '1.9', van: '2.0', truck: '3.0', bus: '3.1',
          tram: '3.5', train: '3.8'}
  two_wheeler:
    labels: [bicycle, motorcycle, motorbike, bike, motor, cyclist]
    attributes:
      readable: *id001
      facing: *id002
      heading:
        number:
          range: ['-180', '180']
          step: '15'
          tolerance: '37.5'
          wraps: 'yes'
          mirror_negates: 'yes'
          implied_by: *id003
      occlusion: *id004
    from_track:
      motion: {kind: motion, moving_m_s: '2', height_m: '1.3', height_spread: '0.25'}
  pedestrian:
    labels: [person, rider, person sitting, other person]
    rides: two_wheeler
    attributes:
      readable: *id001
      facing: *id002
      heading:
        number:
          range: ['-180', '180']
          step: '15'
          tolerance: '52.5'
          wraps: 'yes'
          mirror_negates: 'yes'
          implied_by: *id003
      occlusion: *id004
      carrying:
        values: ['yes', 'no']
        withheld: ['yes', 'no']
        refresh_s: '2'
        max_age_s: '6'
    from_track:
      motion: {kind: motion, moving_m_s: '0.9', height_m: '1.7', informs: heading}
  traffic_light:
    attributes:
      readable: *id001
      state:
        values: [red, yellow, green, 'off']
        refresh_s: '0'
        precision: '0.99'
        min_confidence: {green: '0.995', yellow: '0.9', 'off': '0.9'}
        needs_colour: 'yes'
        lamps: {red: red, yellow: yellow, green: green, 'off': dark}
        hold_s: {'off': '0.5'}
        withheld: ['off']
        legible_px: '7'
      kind:
        values: [vehicle, pedestrian]
        refresh_s: '0.5'
        max_age_s: '4'
        precision: '0.97'
        white_is_green: [pedestrian]
        withheld: [vehicle, pedestrian]
      arrow_left:
        values: &id005 [none, red, yellow, green]
        refresh_s: '0'
        precision: '0.97'
        min_confidence: &id006 {green: '0.9'}
        lamps: &id007 {red: red, yellow: yellow, green: any_green}
        withheld: [none, red, yellow, green]
      arrow_straight:
        values: *id005
        refresh_s: '0'
        precision: '0.97'
        min_confidence: *id006
        lamps: *id007
        withheld: [none, red, yellow, green]
      arrow_right:
        values: [none, red, yellow, green]
        mirror_of: arrow_left
        refresh_s: '0'
        precision: '0.97'
        min_confidence: {green: '0.9'}
        lamps: {red: red, yellow: yellow, green: any_green}
        withheld: [none, red, yellow, green]
    from_track:
      flashing: {kind: flashing, of: state}
  traffic_sign:
    labels: [stop sign]
    mirrorable: 'no'
    attributes:
      readable: *id001
      type:
        values: [speed_limit, stop, yield, no_entry, no_vehicles, no_overtaking, priority_road,
          warning, mandatory, end_of_restriction, other]
        refresh_s: '0.5'
        max_age_s: '4'
        precision: '0.99'
        min_confidence: {speed_limit: '0.99'}
      speed_limit:
        values: ['5', '10', '15', '20', '25', '30', '35', '40', '45', '50', '55',
          '60', '65', '70', '75', '80', '85', '90', '95', '100', '105', '110', '115',
          '120', '125', '130']
        only_if: {type: speed_limit}
        refresh_s: '0.5'
        max_age_s: '4'
        precision: '0.99'
