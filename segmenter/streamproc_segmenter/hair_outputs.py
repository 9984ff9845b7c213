"""The layout of the hair network's attribute logits."""

from streamproc_segmenter.output_layout import OutputLayout

HAIR_OUTPUTS = OutputLayout("color", "length", "style", "hat")
