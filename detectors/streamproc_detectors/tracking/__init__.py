"""Links the detections of consecutive frames into tracks."""
