# The taxonomy of Cityscapes Attributes Recognition (CAR; Metwaly, Kim, Branson and Monga), with the dataset's own names.
# Its `Unclear`, and a light's type `Unknown`, count as unlabelled. Labels are Cityscapes'.
categories:
  Mid-to-Large Vehicle:
    labels: [car, truck, bus, on rails, train, caravan, trailer, cargroup, truckgroup]
    attributes:
      Vehicle Visibility: &visibility
        values: [0% to 20% is visible, 21% to 40% is visible, 41% to 60% is visible, 60% to 80% is visible,
                 81% to 100% is visible]
      Vehicle Form:
        values: [Sedan, Hatchback, SUV, Sport, Van, Pickup, Truck, Trailer, Bus, School Bus, On Rails]
        refresh_s: 2
      Is the vehicle towing or being towed:
        values: [Towing, Being Towed, Neither]
        refresh_s: 2
      Vehicle Type:
        values: [Police, Ambulance, Fire, Construction, Other]
        refresh_s: 2
      Vehicle Light Status:
        values: [On, Off, Emergency]
      Vehicle Status: &status
        values: [Moving, Stopped, Parked]
      Vehicle Direction: &direction
        values: [Front, Back, Left Side, Right Side]  # the side that the camera sees
        mirror: {Left Side: Right Side}
  Small Vehicle:
    labels: [motorcycle, bicycle, motorcyclegroup, bicyclegroup]
    attributes:
      Vehicle Type:
        values: [Bicycle, Motorcycle, Float Drivable Surface, Other]
        refresh_s: 2
      Vehicle Status: *status
      Vehicle Has Rider: &yes_no
        values: [Yes, No]
        refresh_s: 2
      Vehicle Direction: *direction
      Vehicle Has Sidecar: *yes_no
  Pedestrian:
    labels: [person, rider, persongroup, ridergroup]
    attributes:
      Visibility: *visibility
      Age:
        values: [Adult, Child]
        refresh_s: 2
      Pedestrian Type:
        values: [Police Officer, Construction Worker, Neither]
        refresh_s: 2
      Activity:
        values: [Sitting, Lying Down, Standing, Walking, Running, Riding]
      Is Using Vehicle: *yes_no
      Is Pushing Or Dragging: *yes_no
      Is Carrying: *yes_no
      # The next three are guesses about disability. Leave them out of a model that you deploy.
      Is Hearing Impaired: *yes_no  # includes wearing headphones
      Is Blind: *yes_no
      Is Disabled: *yes_no
  Traffic Light:
    attributes:
      Traffic Light Type:
        values: [Circle Lamp, "Forward Arrow (should be an actual arrow pointing forward, not a circle lamp)",
                 Right Arrow, Left Arrow, U-Turn, Pedestrian]
        mirror: {Left Arrow: Right Arrow}
        refresh_s: 0
      Traffic Light Status:
        values: [Green, Yellow, Red, Black]  # Black is off
        refresh_s: 0
        precision: 0.99
        min_confidence: {Green: 0.95}
      Flashing Traffic Light:
        values: [Yes, No]
  Traffic Sign:
    mirrorable: no  # text and digits would read backwards
    attributes:
      Is Electronic:
        values: [Electronic, Fixed]
        refresh_s: 2
      Traffic Sign Type:
        values: [Stop, Speed Limit, Construction, Caution, No Stopping, No Parking, No Turn Right, No Turn Left,
                 Wrong Way, Do Not Enter, One Way, Barrier, Advertisement or Informative, Other]
        mirror: {No Turn Left: No Turn Right}
      Speed Limit Value:
        values: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 75, 80, 85, 90, 95, 100, 105, 110, 115, 120,
                 125, 130, 135, 140, 145, 150, 155, 160, 165, 170, 175, 180, 185, 190, 195, 200, 205, 210, 215, 220,
                 225, 230, 235, 240, 245, 250, 255, 260, 265, 270, 275, 280, 285, 290, 295, 300, 305, 310, 315, 320,
                 325, 330, 335, 340, 345, 350, 355, 360, 365, 370, 375, 380, 385, 390, 395, 400]
        only_if: {Traffic Sign Type: Speed Limit}
        precision: 0.99
  Road Lane:
    attributes:
      Road Lane Type:
        values: [Solid, Broken, Other]
      Road Lane Color:
        values: [White, Yellow]
  Sky:
  Sidewalk:
  Construction:
    labels: [building, wall, fence, bridge, tunnel]
    attributes:
      Construction Type:
        values: [Building, Wall, Fence, Bridge, Tunnel]
        refresh_s: 2
  Vegetation:
    attributes:
      Vegetation Type:
        values: [Trees, Hedges, Small Bushes, All other Kinds Of Vertical Vegetation, Other]
        refresh_s: 2
  Movable Object:
    labels: [dynamic]
    attributes:
      Movable Object Type:
        values: [Traffic Cones, Debris, Barriers, Push-able or Pull-able, Animal, Umbrella, Other]
      Is Animal On Ground:
        values: [On Ground, No]
        only_if: {Movable Object Type: Animal}
      Is Animal Moving by Itself:
        values: [Yes, No]
        only_if: {Movable Object Type: Animal}
  Static Object:
    labels: [rail track, guard rail, pole, pole group, polegroup, static]
    attributes:
      Static Object Type:
        values: [Bicycle Rack, Pole, Rail Track, Trash (or anything that holds trash), Fence or Barrier, Guard Rail,
                 Other]
        refresh_s: 2
  Ground:
    labels: [road, parking, terrain]
    attributes:
      Ground Type:
        values: [Terrain, Road, Pedestrian Sidewalk, Curb, Parking Lots and Driveways]
      Terrain Type:
        values: [Grass, Soil, Sand, Other]
        only_if: {Ground Type: Terrain}
