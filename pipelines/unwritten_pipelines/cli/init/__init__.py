"""Looking at a corpus, and writing a project file for it. Where it cannot tell, it says so."""
