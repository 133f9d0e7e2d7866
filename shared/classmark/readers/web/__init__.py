"""Readers of the web's formats: pages, feeds, crawl archives, sitemaps and OPML."""
