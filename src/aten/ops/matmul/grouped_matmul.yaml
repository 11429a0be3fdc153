# The product behind a mixture of experts. Its offsets stay on the device.
own: [_grouped_mm]
