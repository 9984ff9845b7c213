"""The models applied to images and to tracks."""
