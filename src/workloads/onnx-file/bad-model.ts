/** What is wrong with a model's file and the fix, worded to follow the file's name. */
export class BadModel extends Error {}
