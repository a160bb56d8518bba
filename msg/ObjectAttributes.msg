uint64 track_id    # the same along a track; counts from 1, and 0 is untracked
int64 instance_id  # the segmenter's own id in this frame
string category    # empty where the segmenter's label maps to none
float32[4] box     # x0, y0, x1, y1 in pixels of the camera image; x1 and y1 lie just past the last pixel
Attribute[] attributes
