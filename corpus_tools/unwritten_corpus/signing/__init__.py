"""Where there is signing in video or keypoints, and where its sentences end."""
