"""From users' frames to checked arrays: the only place that sees a frame."""
