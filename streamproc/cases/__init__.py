"""Cases: named sets of tracks with notes, and the reports that hand them over."""
