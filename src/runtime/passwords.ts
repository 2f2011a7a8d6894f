/** For a message that may quote a store's or a broker's address. */
export const withoutPasswords = (text: string): string =>
  text.replace(/(\/\/[^\s:/]*:)[^\n@]{0,500}@(?:\S{0,500}@)?/g, "$1***@").replace(/(password\s*=\s*)[^\s&]+/gi, "$1***")
