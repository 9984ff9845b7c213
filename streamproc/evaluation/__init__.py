"""`streamproc evaluate`: the product's accuracy on labeled images and clips."""
