"""Line diffs and text edits."""
