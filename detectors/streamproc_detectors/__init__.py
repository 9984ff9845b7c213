"""Head detection, and tracking of the detections between frames."""
