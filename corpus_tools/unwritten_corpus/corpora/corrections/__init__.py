"""Understanding an export that the user has corrected and put back into the corpus."""
