"""The methods of Wang 2014 and Lee 2008."""
