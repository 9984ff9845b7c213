"""Hair segmentation, and the attributes of hair and clothing."""
