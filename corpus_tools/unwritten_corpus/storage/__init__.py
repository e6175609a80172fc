"""Files on disk: listing, digests, downloads, Parquet and safe writing."""
